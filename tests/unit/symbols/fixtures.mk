# SPDX-License-Identifier: GPL-2.0
#
# Programs for the symbol tests to read and run. NEWER_GO and NEWER_LDC name further compilers.

SYM_IN := tests/unit/symbols/fixtures
SYM_OUT := $(BUILD)/fixtures/symbols

# Debian's, even where rustup has put another first on the PATH.
SYM_RUSTC := $(or $(wildcard /usr/bin/rustc),rustc)

SYM_STACKS := stacks stacks-fp stacks-only-fp stacks-static stacks-debug-frame stacks-ibt
SYM_FLAGS_stacks := -g -fomit-frame-pointer -pie -Wl,-z,lazy
SYM_FLAGS_stacks-fp := -g -fno-omit-frame-pointer -no-pie
SYM_FLAGS_stacks-only-fp := -fno-omit-frame-pointer -fno-asynchronous-unwind-tables \
	-fno-schedule-insns2 -fno-shrink-wrap
SYM_FLAGS_stacks-static := -g -static
SYM_FLAGS_stacks-debug-frame := -gdwarf-4 -gz -fno-asynchronous-unwind-tables
SYM_FLAGS_stacks-ibt := -fcf-protection -Wl,-z,ibtplt

SYM_GO_LINKS := internal internal-pie cgo cgo-pie
SYM_GO := $(foreach go,go $(if $(NEWER_GO),newer-go),$(addprefix $(go)-,$(SYM_GO_LINKS)))

SYM_MUSL := errands-musl errands-musl-static

SYM_FIXTURES := $(addprefix $(SYM_OUT)/,stacks-musl $(SYM_MUSL) $(SYM_MUSL:=-stripped) \
	$(SYM_STACKS) $(SYM_GO) $(SYM_GO:=-stripped) \
	library.so library-stripped.so library-mini.so library-linked.so library-dwz.so \
	library-other.so stacks-clang names-short.so names-long.so cart ledger indexer-ldc indexer-gdc \
	$(if $(NEWER_LDC),indexer-newer-ldc))

.PHONY: symbol-fixtures
unit symbol-fixtures: $(SYM_FIXTURES)
$(SYM_FIXTURES): | $(SYM_OUT)
$(SYM_OUT):
	mkdir -p $@

$(addprefix $(SYM_OUT)/,$(SYM_STACKS)): $(SYM_IN)/stacks.c
	gcc -O2 -pthread $(SYM_FLAGS_$(@F)) -o $@ $<

$(SYM_OUT)/stacks-musl: $(SYM_IN)/stacks.c
	musl-gcc -O2 -pthread -o $@ $<

# Without tables of its own, as BusyBox is built.
$(SYM_OUT)/errands-musl: $(SYM_IN)/errands.c
	musl-gcc -Os -fno-asynchronous-unwind-tables -pthread -o $@ $<

$(SYM_OUT)/errands-musl-static: $(SYM_IN)/errands.c
	musl-gcc -O2 -static -pthread -o $@ $<

$(addprefix $(SYM_OUT)/,$(SYM_MUSL:=-stripped)): %-stripped: %
	strip -o $@ $<

$(SYM_OUT)/library.so: $(SYM_IN)/library.c
	gcc -O2 -g -shared -fPIC -Wl,--build-id -o $@ $<

$(SYM_OUT)/library-stripped.so: $(SYM_OUT)/library.so
	objcopy --only-keep-debug --compress-debug-sections $< $@.debug
	strip -o $@ $<

$(SYM_OUT)/library-mini.so: $(SYM_OUT)/library.so
	objcopy --only-keep-debug $< $@.symbols
	strip --keep-symbol=hidden_helper $@.symbols
	xz -f $@.symbols
	objcopy --strip-all --add-section .gnu_debugdata=$@.symbols.xz $< $@

# With no build ID, only the debuglink's CRC ties it to its debug file.
$(SYM_OUT)/library-linked.so: $(SYM_IN)/library.c
	gcc -O2 -g -shared -fPIC -Wl,--build-id=none -o $@.full $<
	objcopy --only-keep-debug $@.full $@.debug
	objcopy --strip-all --add-gnu-debuglink=$@.debug $@.full $@

# The same code under another build ID.
$(SYM_OUT)/library-other.so: $(SYM_IN)/library.c
	gcc -O2 -g -shared -fPIC -Wl,--build-id=md5 -o $@ $<

# Its DWARF has no .debug_aranges, and refers to strings and addresses by index.
$(SYM_OUT)/stacks-clang: $(SYM_IN)/stacks.c
	clang -O2 -g -w -pthread -Dnoipa=noinline -o $@ $<

$(SYM_OUT)/library-dwz.so: $(SYM_IN)/stacks.c
	gcc -O2 -g -shared -fPIC -Wl,-Bsymbolic -o $@ $<
	cp $@ $@.twin
	dwz -m $@.shared -M /nonexistent $@ $@.twin

$(SYM_OUT)/names-short.so: $(SYM_IN)/names.c
	gcc -shared -nostdlib -DPREFIX='"f"' -o $@ $<

$(SYM_OUT)/names-long.so: $(SYM_IN)/names.c
	gcc -shared -nostdlib -DPREFIX="\"f$$(printf %0200d 0)\"" -o $@ $<

$(SYM_OUT)/cart: $(SYM_IN)/cart.cc
	g++ -O2 -pthread -o $@ $<

$(SYM_OUT)/ledger: $(SYM_IN)/ledger.rs
	$(SYM_RUSTC) -O -g -o $@ $<

$(SYM_OUT)/indexer-ldc: $(SYM_IN)/indexer.d
	ldc2 -O2 -g -link-defaultlib-shared -od=$@.objects -of=$@ $<

$(SYM_OUT)/indexer-newer-ldc: $(SYM_IN)/indexer.d
	$(NEWER_LDC) -O2 -g --gcc=gcc -od=$@.objects -of=$@ $<

$(SYM_OUT)/indexer-gdc: $(SYM_IN)/indexer.d
	gdc -O2 -g -static-libphobos -o $@ $<

$(addprefix $(SYM_OUT)/,$(SYM_GO) $(SYM_GO:=-stripped)): $(wildcard $(SYM_IN)/goroutines/*)
	cd $(SYM_IN)/goroutines && GOCACHE=$(abspath $(SYM_OUT))/go-cache GOFLAGS= CC=gcc \
		CGO_ENABLED=$(if $(findstring cgo,$(@F)),1,0) \
		$(if $(findstring newer,$(@F)),$(NEWER_GO),go) build -buildvcs=false \
		$(if $(findstring pie,$(@F)),-buildmode=pie) \
		$(if $(findstring stripped,$(@F)),-ldflags='-s -w') -o $(abspath $@)

# Lets that test refuse to map a sound file.
$(BUILD)/unit/symbols/damage_test: LDLIBS += -Wl,--wrap=mmap
