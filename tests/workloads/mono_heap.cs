// SPDX-License-Identifier: GPL-2.0
//
// Collects garbage once for each line of input, and prints its own account as JSON at the end of it.
using System;
using System.Diagnostics;
using System.Threading;

class MonoHeap
{
	class Entry
	{
		public Entry Next;
	}

	static Entry entries;

	static volatile int rounds;

	// In hybrid mode a thread that runs managed code parks itself, and gets no signal.
	static void Work(bool busy)
	{
		while (busy)
			rounds++;
		Thread.Sleep(Timeout.Infinite);
	}

	static void StartWorker(bool busy)
	{
		var started = new ManualResetEvent(false);
		var worker = new Thread(() => {
			started.Set();
			Work(busy);
		});

		worker.Name = "worker";
		worker.IsBackground = true;
		worker.Start();
		started.WaitOne();
	}

	static void Main(string[] arguments)
	{
		var collecting = new Stopwatch();

		// The arguments are the numbers of entries, of sleeping workers and of busy ones.
		int[] counts = arguments.Length > 0 ? Array.ConvertAll(arguments, int.Parse) :
			new[] { 300000, 3, 0 };

		for (int i = 0; i < counts[0]; i++)
			entries = new Entry { Next = entries };
		for (int i = 0; i < counts[1] + counts[2]; i++)
			StartWorker(i >= counts[1]);
		// With the nursery empty, nothing but the calls below starts a collection.
		GC.Collect();
		int before = GC.CollectionCount(GC.MaxGeneration);
		Console.Error.WriteLine("ready");

		for (int i = 1; Console.ReadLine() != null; i++) {
			collecting.Start();
			GC.Collect();
			collecting.Stop();
			Console.Error.WriteLine("collected " + i);
		}
		Console.WriteLine("{{\"pauses\": {0}, \"collect_ns\": {1}}}",
			GC.CollectionCount(GC.MaxGeneration) - before, collecting.Elapsed.Ticks * 100);
	}
}
