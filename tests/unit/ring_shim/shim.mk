# SPDX-License-Identifier: GPL-2.0

$(BUILD)/asan/tests/unit/ring_test.o: INCLUDES += -Itests/unit/ring_shim
