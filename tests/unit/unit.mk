# SPDX-License-Identifier: GPL-2.0
#
# Each tests/unit/[DIR/]NAME_test.c is one cmocka program; the other C files beside it are its
# helpers. Tests run from the top of the tree and find built fixtures under $BUILD.

UNIT_SOURCES := $(wildcard tests/unit/*_test.c tests/unit/*/*_test.c)
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(UNIT_SOURCES))

unit_helpers = $(filter-out %_test.c,$(wildcard tests/unit/$(1)*.c))
layers = $(filter $(foreach layer,$(1),userspace/$(layer)%),$(SOURCES))

# Linking a layer with only those below it keeps dependencies running one way.
define unit_rule
$(BUILD)/unit/$(1)%_test: $(BUILD)/asan/tests/unit/$(1)%_test.o \
		$(call objects,asan,$(call unit_helpers,$(1)) $(call layers,$(2)))
	@mkdir -p $$(@D)
	$$(CC) $$(SANITIZE) -o $$@ $$(filter %.o,$$^) $$(LDLIBS) -lcmocka
endef
$(eval $(call unit_rule,symbols/,util/ model/ arch/ symbols/))
$(eval $(call unit_rule,code/,util/ model/ arch/ symbols/))
$(eval $(call unit_rule,mappings/,util/ model/ arch/ symbols/ mappings/ kernel/mapping))
$(eval $(call unit_rule,,util/ model/ arch/ symbols/ managed/ runtimes/ analysis/ diagnose/ store/ hosts/ output/ report/ export/ page/ summary/ kernel/ \
	background/history background/merge background/open_waits background/segments \
	background/metrics background/trigger background/window record/scripts \
	background/event background/outlet fleet/ record/serials))

$(BUILD)/unit/disk_loads_test: $(call objects,asan,userspace/record/disk_loads.c)
$(BUILD)/unit/locks_test: $(call objects,asan,userspace/record/locks.c)
$(BUILD)/unit/queue_test: $(call objects,asan,userspace/record/queue.c)
$(BUILD)/unit/owners_test: $(call objects,asan,userspace/record/container_files.c \
	$(call layers,mappings/))
$(BUILD)/unit/resources_test: $(call objects,asan,userspace/record/resources.c \
	userspace/record/holders.c)
$(BUILD)/unit/stacks_test: $(call objects,asan,userspace/record/stacks.c)
$(BUILD)/unit/stacks_test: LDLIBS += -Wl,--wrap=control_resolve

unit: $(UNIT_TESTS)
