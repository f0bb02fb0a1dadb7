// SPDX-License-Identifier: GPL-2.0
/* The module's ring and the tool's reader, both as they are, under seeded random schedules. */
#include <sys/mman.h>
#include <unistd.h>

#include "../../module/ring.c" /* NOLINT(bugprone-suspicious-include) */
#include "kernel/rings.h"
#include "unit.h"

#define RING_BYTES 8192
#define SEEDS 40
#define RECORDS 4000

/* A record's time is its number, from 1. */
enum fate {
	UNWRITTEN,
	IN_RING,
	RECEIVED,
	LOST,
	LOST_IN_GAP,
	LOST_OPTIONAL,
};

static struct {
	int device;
	GRand *dice;
	struct ss_ring ring;
	wait_queue_head_t wakeups;
	u64 *tail;
	struct rings *reader;
	u64 newest, last_received;
	int arrivals; /* that the reader made up for lost ones */
	int patience; /* how many more records the reader takes */
	uint8_t fates[RECORDS + 2];
	u32 sizes[RECORDS + 2];
} rig;

/* That the schedules reach every case. */
static struct {
	int paddings, short_paddings, gap_records, open_gaps, refusals;
} seen;

/* The device's file, between pages that fault. */
void *vzalloc(size_t size)
{
	char *guarded =
		mmap(NULL, size + 2 * RING_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return mmap(guarded + RING_BYTES, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
		    rig.device, STALLSNOOP_MAP_RECORDS * PAGE_SIZE);
}

void vfree(void *memory)
{
	munmap((char *)memory - RING_BYTES, 3 * RING_BYTES);
}

static int roll(int sides)
{
	return g_rand_int_range(rig.dice, 0, sides);
}

static void rig_init(int seed)
{
	struct module_info info = { .ring_bytes = RING_BYTES, .cpus = 1 };
	struct error error;

	memset(&rig, 0, sizeof(rig));
	rig.dice = g_rand_new_with_seed(seed);
	rig.device = memfd_create("device", MFD_CLOEXEC);
	assert_int_equal(ftruncate(rig.device, 2 * PAGE_SIZE + RING_BYTES), 0);
	rig.tail = mmap(NULL, 2 * PAGE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, rig.device, 0);
	ss_ring_init(&rig.ring, (void *)((char *)rig.tail + PAGE_SIZE), rig.tail, &rig.wakeups);
	assert_int_equal(ss_ring_allocate(&rig.ring, RING_BYTES), 0);
	rig.reader = rings_map(rig.device, &info, &error);
	assert_non_null(rig.reader);
}

static void rig_deinit(void)
{
	rings_unmap(rig.reader);
	ss_ring_destroy(&rig.ring);
	munmap(rig.tail, 2 * PAGE_SIZE);
	close(rig.device);
	g_rand_free(rig.dice);
}

static void take_gap(const struct stallsnoop_gap *gap)
{
	u64 first = gap->header.time_ns;

	assert_in_range(gap->last_ns, first, rig.newest);
	assert_in_range(rig.fates[first], LOST, LOST_IN_GAP);
	assert_in_range(rig.fates[gap->last_ns], LOST, LOST_IN_GAP);
	for (u64 number = first; number <= gap->last_ns; number++) {
		if (rig.fates[number] == LOST)
			rig.fates[number] = LOST_IN_GAP;
	}
	if (first == rig.ring.shared->gap_first_ns)
		seen.open_gaps++;
	else
		seen.gap_records++;
}

static bool take(void *context, const struct stallsnoop_header *record, bool is_urgent)
{
	const uint8_t *bytes = (const void *)record;
	u64 number = record->time_ns;

	if (record->type == STALLSNOOP_RECORD_GAP) {
		take_gap((const void *)record);
		return true;
	}
	if (record->size == sizeof(struct stallsnoop_cpu_online)) {
		rig.arrivals++;
		return true;
	}
	if (rig.patience-- <= 0) {
		seen.refusals++;
		return false;
	}
	assert_in_range(number, rig.last_received + 1, rig.newest);
	assert_int_equal(rig.fates[number], IN_RING);
	assert_int_equal(record->size, rig.sizes[number]);
	for (size_t i = sizeof(*record); i < record->size; i++)
		assert_true(bytes[i] == (uint8_t)(number + i));
	/* None is skipped, and a loss is told before any record that depends on it. */
	for (u64 before = number - 1; before && record->type == STALLSNOOP_RECORD_SAMPLE;
	     before--) {
		assert_int_not_equal(rig.fates[before], LOST);
		if (before + 64 < rig.last_received)
			break;
	}
	while (++rig.last_received < number)
		assert_int_not_equal(rig.fates[rig.last_received], IN_RING);
	rig.fates[number] = RECEIVED;
	return true;
}

static void drain(int patience)
{
	rig.patience = patience;
	rings_drain(rig.reader, take, NULL);
}

/* Samples stand for all records that must be kept, and CPU_ONLINE for those that are optional. */
static struct stallsnoop_header *reserve(bool is_optional, u32 size)
{
	u64 number = ++rig.newest, to_end = RING_BYTES - rig.ring.head % RING_BYTES;
	char *record = is_optional ?
			       ss_ring_reserve_optional(&rig.ring, STALLSNOOP_RECORD_CPU_ONLINE,
							size, number) :
			       ss_ring_reserve(&rig.ring, STALLSNOOP_RECORD_SAMPLE, size, number);

	rig.fates[number] = record ? IN_RING : is_optional ? LOST_OPTIONAL : LOST;
	if (!record)
		return NULL;
	assert_in_range(record - rig.ring.data, 0, RING_BYTES - size);
	for (size_t i = sizeof(struct stallsnoop_header); i < size; i++)
		record[i] = (char)(number + i);
	seen.paddings += size > to_end;
	seen.short_paddings += to_end == 8;
	return (void *)record;
}

static void commit(struct stallsnoop_header *record)
{
	if (record->size > 256 && roll(2))
		record->size -= 8 * roll(16);
	rig.sizes[record->time_ns] = record->size;
	ss_ring_commit(&rig.ring, record);
}

static u32 any_size(void)
{
	return sizeof(struct stallsnoop_sample) + 8 * roll(roll(8) ? 16 : RING_BYTES / 64);
}

static void write_one(void)
{
	u64 used = rig.ring.head - *rig.tail;
	bool is_optional = !roll(4);
	u32 size = any_size();
	struct stallsnoop_header *record = reserve(is_optional, size);

	if (!record) {
		/* Padding is less than the record, or than the gap's record before it. */
		assert_true(used + 2 * (size + sizeof(struct stallsnoop_gap)) >
			    (is_optional ? RING_BYTES / 4 * 3 : RING_BYTES));
		return;
	}
	assert_in_range(rig.ring.head + size - *rig.tail, size,
			is_optional ? RING_BYTES / 4 * 3 : RING_BYTES);
	/* A reader on another CPU must not see it yet. */
	if (!roll(200)) {
		drain(INT_MAX);
		assert_int_not_equal(rig.last_received, rig.newest);
	}
	commit(record);
}

static void check_accounts(void)
{
	int64_t counts[LOST_OPTIONAL + 1] = {};
	struct stats stats;

	for (u64 number = 1; number <= rig.newest; number++)
		counts[rig.fates[number]]++;
	assert_int_equal(counts[IN_RING], 0);
	assert_int_equal(counts[LOST], 0);
	rings_count(rig.reader, &stats);
	assert_int_equal(stats.counters.records, counts[RECEIVED]);
	assert_int_equal(stats.counters.lost[LOSS_CPU], counts[LOST_IN_GAP]);
	assert_int_equal(stats.counters.lost[LOSS_OTHER], counts[LOST_OPTIONAL]);
	assert_int_equal(stats.counters.produced, rig.newest);
	assert_int_equal(stats.counters.records + ss_ring_lost(&rig.ring), rig.newest);
}

static void every_record_arrives_in_order_or_is_counted(void **state)
{
	for (int seed = 1; seed <= SEEDS; seed++) {
		rig_init(seed);
		/* The reader keeps the ring mapped only for a CPU that is online. */
		rig.ring.shared->online = seed % 2;
		while (rig.newest < RECORDS) {
			if (!roll(3 * seed)) {
				drain(roll(2) ? INT_MAX : roll(20));
			} else if (!roll(100)) {
				ss_ring_count_miss(&rig.ring, STALLSNOOP_RECORD_CPU_ONLINE);
				rig.fates[++rig.newest] = LOST_OPTIONAL;
			} else {
				write_one();
			}
		}
		drain(INT_MAX);
		check_accounts();
		rig_deinit();
	}
	assert_true(seen.paddings && seen.short_paddings && seen.gap_records && seen.open_gaps &&
		    seen.refusals);
}

static void the_reader_is_woken_once_each_time_the_ring_fills(void **state)
{
	rig_init(1);
	for (unsigned int round = 0; round < 20; round++) {
		struct stallsnoop_header *record;

		while ((record = reserve(false, any_size()))) {
			bool is_filling;

			commit(record);
			is_filling = rig.ring.head - *rig.tail >= RING_BYTES / 4;
			assert_int_equal(ss_ring_wants_reader(&rig.ring), is_filling);
			assert_int_equal(rig.wakeups, round + is_filling);
		}
		drain(INT_MAX);
	}
	rig_deinit();
}

static void a_ring_without_memory_counts_its_loss_and_recovers(void **state)
{
	rig_init(1);
	for (int round = 1; round <= 10; round++) {
		ss_ring_free(&rig.ring);
		assert_null(reserve(false, any_size()));
		assert_null(reserve(false, any_size()));
		assert_null(reserve(true, any_size()));
		assert_false(ss_ring_wants_reader(&rig.ring));
		drain(INT_MAX);
		check_accounts();

		assert_int_equal(ss_ring_allocate(&rig.ring, RING_BYTES), 0);
		commit(reserve(false, any_size()));
		assert_false(ss_ring_is_empty(&rig.ring));
		drain(INT_MAX);
		assert_true(ss_ring_is_empty(&rig.ring));
		assert_int_equal(rig.last_received, rig.newest);
		assert_int_equal(rig.arrivals, round);
	}
	rig_deinit();
}

static u64 wild_tail(void)
{
	u64 near = rig.ring.head + roll(3 * RING_BYTES) - 2 * RING_BYTES;

	/* The second kind looks sound in its low half. */
	return roll(4) ? near : roll(2) ? near + ((u64)g_rand_int(rig.dice) << 32) : -(u64)roll(9);
}

static void a_scribbled_tail_never_moves_a_write(void **state)
{
	for (int seed = 1; seed <= SEEDS; seed++) {
		u64 written = 0;

		rig_init(seed);
		while (rig.newest < RECORDS) {
			u64 tail = *rig.tail = wild_tail(), head = rig.ring.head;
			struct stallsnoop_header *record = reserve(!roll(4), any_size());

			if (!record)
				continue;
			assert_in_range(head - tail, 0, RING_BYTES);
			*rig.tail = wild_tail();
			commit(record);
			written++;
		}
		assert_in_range(written, RECORDS / 20, RECORDS / 2);
		assert_int_equal(written + ss_ring_lost(&rig.ring), rig.ring.shared->produced);
		rig_deinit();
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_record_arrives_in_order_or_is_counted),
		cmocka_unit_test(the_reader_is_woken_once_each_time_the_ring_fills),
		cmocka_unit_test(a_ring_without_memory_counts_its_loss_and_recovers),
		cmocka_unit_test(a_scribbled_tail_never_moves_a_write),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
