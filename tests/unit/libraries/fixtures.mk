# SPDX-License-Identifier: GPL-2.0
#
# One source, linked in each way that matters to libraries_test.c. A program needs libouter, which
# needs libinner.

TELLTALE := tests/unit/libraries/telltale.c
TELLTALES := $(BUILD)/fixtures/libraries
TELLTALE_LINK := -L$(TELLTALES)/lib -Wl,--no-as-needed,-rpath-link,$(TELLTALES)/lib
TELLTALE_PROGRAMS := $(addprefix $(TELLTALES)/,plain runpath rpath audited static static-pie \
	musl musl-static)

$(TELLTALES)/lib/libinner.so: $(TELLTALE)
	@mkdir -p $(@D)
	$(CC) -DWITH_IFUNC -fPIC -shared -o $@ $<

$(TELLTALES)/lib/libouter.so: $(TELLTALE) $(TELLTALES)/lib/libinner.so
	$(CC) -DWITH_IFUNC -fPIC -shared -o $@ $< $(TELLTALE_LINK) -linner -Wl,-rpath,'$$ORIGIN'

$(TELLTALES)/plain: LINK_IT = $(CC) -DWITH_IFUNC -louter
$(TELLTALES)/runpath: LINK_IT = $(CC) -DWITH_IFUNC -louter -Wl,-rpath,'$$ORIGIN/lib'
$(TELLTALES)/rpath: LINK_IT = $(CC) -no-pie -louter -Wl,--disable-new-dtags,-rpath,'$${ORIGIN}/lib'
$(TELLTALES)/audited: LINK_IT = $(CC) -louter -Wl,-rpath,'$$ORIGIN/lib' \
	-Wl,--audit,$(abspath $(TELLTALES))/lib/libinner.so
$(TELLTALES)/static: LINK_IT = $(CC) -DWITH_IFUNC -static
$(TELLTALES)/static-pie: LINK_IT = $(CC) -DWITH_IFUNC -static-pie
$(TELLTALES)/musl: LINK_IT = musl-gcc -louter -Wl,-rpath,'$$ORIGIN/lib'
$(TELLTALES)/musl-static: LINK_IT = musl-gcc -static

$(TELLTALE_PROGRAMS): $(TELLTALE) $(TELLTALES)/lib/libouter.so
	$(firstword $(LINK_IT)) -o $@ $< $(TELLTALE_LINK) $(wordlist 2,99,$(LINK_IT))

$(BUILD)/unit/libraries_test: $(TELLTALE_PROGRAMS)

# Lets that test see the loader crash.
$(BUILD)/unit/libraries_test: LDLIBS += -Wl,--wrap=waitpid
