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

	static void StartWorker()
	{
		var started = new ManualResetEvent(false);
		var worker = new Thread(() => {
			started.Set();
			Thread.Sleep(Timeout.Infinite);
		});

		worker.Name = "worker";
		worker.IsBackground = true;
		worker.Start();
		started.WaitOne();
	}

	static void Main()
	{
		var collecting = new Stopwatch();

		for (int i = 0; i < 300000; i++)
			entries = new Entry { Next = entries };
		for (int i = 0; i < 3; i++)
			StartWorker();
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
