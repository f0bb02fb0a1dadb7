// SPDX-License-Identifier: GPL-2.0

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;

/** Takes one step of the kind that its argument names for each line of input. */
public class Safepoints {
	static final List<int[]> live = new ArrayList<>();
	static volatile long result;
	static volatile boolean started;

	/** Compiled for the serial collector, a counted loop has no safepoint poll. */
	static long countWithoutPolls(int rounds) {
		long x = 1;
		for (int i = 0; i < rounds; i++)
			x = x * 6364136223846793005L + (x >>> 7);
		return x;
	}

	static void holdUpCollection() throws InterruptedException {
		long fastest = Long.MAX_VALUE;
		for (int i = 0; i < 5; i++) {
			long start = System.nanoTime();
			result = countWithoutPolls(2_000_000);
			fastest = Math.min(fastest, System.nanoTime() - start);
		}
		int rounds = (int) Math.min(2e9, 2e6 * 400e6 / fastest);
		Thread counter = new Thread(() -> {
			started = true;
			result = countWithoutPolls(rounds);
		}, "counter");

		started = false;
		counter.start();
		while (!started)
			Thread.yield();
		Thread.sleep(20);
		System.gc();
		counter.join();
	}

	static void churn() {
		for (long expected = countWithoutPolls(1000);;) {
			System.gc();
			if (countWithoutPolls(1000) != expected)
				Runtime.getRuntime().halt(1);
			java.util.concurrent.locks.LockSupport.parkNanos(300_000_000);
		}
	}

	public static void main(String[] arguments) throws Exception {
		BufferedReader lines = new BufferedReader(new InputStreamReader(System.in));
		String kind = arguments[0];

		for (int i = 0; kind.equals("gc") && i < 50_000; i++)
			live.add(new int[4]);
		for (int i = 0; kind.equals("straggler") && i < 20; i++)
			result = countWithoutPolls(100_000);
		if (kind.equals("churn")) {
			Thread thread = new Thread(Safepoints::churn);
			thread.setDaemon(true);
			thread.start();
		}
		System.err.println("ready");
		for (int steps = 1; lines.readLine() != null; steps++) {
			if (kind.equals("straggler"))
				holdUpCollection();
			else
				System.gc();
			System.err.println("collected ".concat(Integer.toString(steps)));
		}
	}
}
