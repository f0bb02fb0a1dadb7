// SPDX-License-Identifier: GPL-2.0
/* Seeded interleavings of pauses and noise, compared with the schedule that they came from. */
#include "pause_rig.h"
#include "util/array.h"

#define SEEDS 1500
#define PAUSES 8
#define MAX_THREADS 6
#define FIRST_BYSTANDER 10
#define NOISE 10

struct step {
	int64_t us;
	enum pause_event_kind kind;
	int tid, signal, target;
	bool merged;
};

struct truth {
	int64_t start, stopped, released, end;
	int asker;
};

struct script {
	GRand *random;
	GArray *steps;
	const struct signal_pair *pair;
	bool is_d, has_probes;
	int threads;
	int64_t free_at[MAX_TID]; /* when each thread last resumed */
	struct truth pauses[PAUSES];
};

static int between(struct script *script, int low, int high)
{
	return g_rand_int_range(script->random, low, high + 1);
}

static int64_t add(struct script *script, struct step step)
{
	g_array_append_val(script->steps, step);
	return step.us;
}

/* Returns when the last thread stopped. */
static int64_t add_stops(struct script *script, int asker, int64_t us)
{
	int signal = script->pair->stop;
	int64_t last = us;

	for (int tid = 1; tid <= script->threads; tid++) {
		int64_t taken_us;

		if (tid == asker)
			continue;
		add(script, (struct step){ us, PAUSE_SIGNAL_SENT, asker, signal, tid });
		taken_us = MAX(us, script->free_at[tid]) + between(script, 2, 600);
		if (!script->is_d && between(script, 0, 1))
			add(script, (struct step){ taken_us - 1, PAUSE_SIGNAL_SENT, asker, signal,
						   tid, true });
		add(script, (struct step){ taken_us, PAUSE_SIGNAL_DELIVERED, tid, signal, tid });
		us += between(script, 1, 40);
		last = MAX(last, taken_us);
	}
	return last;
}

/* Returns when the next pause can begin: D does not wait for its threads to resume. */
static int64_t add_pause(struct script *script, struct truth *pause, int64_t us)
{
	int asker = between(script, 1, script->threads), signal = script->pair->resume;

	us = MAX(us, script->free_at[asker] + 1);
	*pause = (struct truth){ .start = us, .asker = asker };
	if (script->has_probes)
		add(script, (struct step){ us++, PAUSE_BEGIN, asker });
	pause->stopped = add_stops(script, asker, us);
	us = pause->released = pause->stopped + between(script, 2, 3000);
	if (script->has_probes)
		add(script, (struct step){ us - 1, PAUSE_END, asker });
	for (int tid = 1; tid <= script->threads; tid++) {
		if (tid == asker)
			continue;
		add(script, (struct step){ us, PAUSE_SIGNAL_SENT, asker, signal, tid });
		script->free_at[tid] =
			add(script, (struct step){ us + between(script, 1, 600),
						   PAUSE_SIGNAL_DELIVERED, tid, signal, tid });
		pause->end = MAX(pause->end, script->free_at[tid]);
		us += between(script, 1, 40);
	}
	return (script->is_d ? us : pause->end) +
	       between(script, 1, between(script, 0, 1) ? 50 : 9000);
}

/* Each bystander keeps to one signal. A stop of the process's own runtime would be no noise. */
static void add_noise(struct script *script, int64_t until)
{
	static const int signals[] = { 10, 12, 24, 30, 34 };

	for (int i = 0; i < NOISE; i++) {
		int which = between(script, 0, G_N_ELEMENTS(signals) - 1), signal = signals[which];
		int64_t us = between(script, 0, (int)until);

		if (signal == script->pair->stop ||
		    (script->is_d && (signal == 10 || signal == 34)))
			continue;
		add(script, (struct step){ us, PAUSE_SIGNAL_SENT, FIRST_BYSTANDER + which, signal,
					   MAX_TID - 1 });
		add(script, (struct step){ us + 5, PAUSE_SIGNAL_DELIVERED, MAX_TID - 1, signal,
					   MAX_TID - 1 });
	}
}

static int by_time(const void *a, const void *b)
{
	return COMPARE(((const struct step *)a)->us, ((const struct step *)b)->us);
}

static void script_init(struct script *script, int seed)
{
	int64_t us = 0;

	*script = (struct script){ .random = g_rand_new_with_seed(seed),
				   .steps = g_array_new(FALSE, FALSE, sizeof(struct step)),
				   .pair = &pairs[seed % 4] };
	script->is_d = g_str_equal(script->pair->runtime, "d");
	script->has_probes = script->is_d && between(script, 0, 1);
	script->threads = between(script, 2, MAX_THREADS);
	for (int i = 0; i < PAUSES; i++)
		us = add_pause(script, &script->pauses[i], us);
	add_noise(script, us);
	g_array_sort(script->steps, by_time);
}

static void script_deinit(struct script *script)
{
	g_rand_free(script->random);
	g_array_unref(script->steps);
}

/* One CPU's ring is full from @from to @to, which costs about half of the events then. */
static void play(struct script *script, int64_t from, int64_t to)
{
	watch(script->pair->runtime);
	array_for_each(struct step, step, script->steps) {
		if (step->us >= from)
			rig.rules.lost_until_ns = AT(to);
		if (step->us >= from && step->us <= to && between(script, 0, 1))
			continue;
		feed(step->us, step->tid, step->target,
		     (struct pause_event){ .kind = step->kind,
					   .signal = step->signal,
					   .merged = step->merged,
					   .runtime = "d" });
		pause_watch_expire(rig.watch, AT(step->us));
	}
	pause_watch_close(rig.watch, AT(script->pauses[PAUSES - 1].end + 10000), false);
}

static bool is_exactly(const struct pause *row, const struct truth *pause)
{
	return row->complete && row->task.tid == pause->asker &&
	       row->start_ns == AT(pause->start) &&
	       row->stop_ns == US(pause->stopped - pause->start) &&
	       row->work_ns == US(pause->released - pause->stopped) &&
	       row->restart_ns == US(pause->end - pause->released);
}

static int exact_rows(const struct truth *pause)
{
	int count = 0;

	for (int i = 0; i < rig.pause_count; i++)
		count += is_exactly(&rig.pauses[i], pause);
	return count;
}

/* A row begins within a real pause of its thread. Unless it says otherwise, it is that pause. */
static bool is_real(const struct script *script, const struct pause *row)
{
	if (row->stop_ns != UNKNOWN &&
	    (MIN(row->stop_ns, MIN(row->work_ns, row->restart_ns)) < 0 ||
	     row->stop_ns + row->work_ns + row->restart_ns != row->duration_ns))
		return false;
	for (const struct truth *pause = script->pauses; pause < script->pauses + PAUSES; pause++) {
		if (row->complete ?
			    is_exactly(row, pause) :
			    row->task.tid == pause->asker && row->start_ns >= AT(pause->start) &&
				    row->start_ns <= AT(pause->stopped))
			return true;
	}
	return false;
}

static void without_loss_every_pause_is_exact(void **state)
{
	for (int seed = 0; seed < SEEDS; seed++) {
		struct script script;

		script_init(&script, seed);
		play(&script, INT64_MAX, 0);
		if (rig.pause_count != PAUSES)
			fail_msg("seed %d: %d pauses", seed, rig.pause_count);
		for (int i = 0; i < PAUSES; i++) {
			if (exact_rows(&script.pauses[i]) != 1 || !is_real(&script, &rig.pauses[i]))
				fail_msg("seed %d: pause %d is wrong", seed, i);
		}
		assert_int_equal(rig.thread_count, PAUSES * (script.threads - 1));
		script_deinit(&script);
	}
}

static void with_loss_nothing_is_invented(void **state)
{
	int incomplete = 0;

	for (int seed = 0; seed < SEEDS; seed++) {
		struct script script;
		int64_t from, to;

		script_init(&script, seed);
		from = between(&script, 0, (int)script.pauses[PAUSES - 1].end);
		to = from + between(&script, 0, 8000);
		play(&script, from, to);
		if (rig.pause_count > PAUSES)
			fail_msg("seed %d: %d pauses", seed, rig.pause_count);
		for (int i = 0; i < rig.pause_count; i++) {
			incomplete += !rig.pauses[i].complete;
			if (!is_real(&script, &rig.pauses[i]))
				fail_msg("seed %d: row %d is invented", seed, i);
		}
		for (int i = 0; i < PAUSES; i++) {
			const struct truth *pause = &script.pauses[i];

			if ((pause->end < from || pause->start > to + 1000) &&
			    exact_rows(pause) != 1)
				fail_msg("seed %d: pause %d is clear of the loss, yet wrong", seed,
					 i);
		}
		script_deinit(&script);
	}
	assert_true(incomplete > SEEDS / 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(without_loss_every_pause_is_exact),
		cmocka_unit_test(with_loss_nothing_is_invented),
	};

	return cmocka_run_group_tests(tests, NULL, rig_teardown);
}
