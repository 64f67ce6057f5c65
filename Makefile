# Everything is built under $(BUILD). A second configuration takes a folder of its own:
#     make BUILD=build/asan SANITIZE=address,undefined

VERSION := 0.1.0

BUILD ?= build
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g

# $(call flags,MODULE,DEBIAN_PACKAGE,WHICH) stops the build if the library is missing.
flags = $(if $(shell $(PKG_CONFIG) --exists $1 && echo found),$(shell $(PKG_CONFIG) $3 $1),\
	$(error $1 is missing: install $2 (Debian, Ubuntu) or its equivalent, or run scripts/setup))
libraries = $(call flags,fuse3,libfuse3-dev,$1) $(call flags,libzstd,libzstd-dev,$1) \
	$(call flags,capstone,libcapstone-dev,$1)
LIBRARY_CFLAGS = $(eval LIBRARY_CFLAGS := \
	$(patsubst -I%,-isystem %,$(call libraries,--cflags)))$(LIBRARY_CFLAGS)
LIBRARY_LIBS = $(eval LIBRARY_LIBS := $(call libraries,--libs))$(LIBRARY_LIBS)

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla
SANITIZER_FLAGS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all \
	-fno-omit-frame-pointer)
SOURCE_FLAGS = -std=c11 -I. -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 \
	-DQBDTFS_VERSION='"$(VERSION)"' $(LIBRARY_CFLAGS) $(WARNINGS) $(if $(WERROR),-Werror)
COMPILE = $(CC) $(SOURCE_FLAGS) -pthread $(SANITIZER_FLAGS) $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) -pthread $(SANITIZER_FLAGS) $(CFLAGS) -Wl,--build-id $(LDFLAGS)

sources = $(sort $(shell find $1 -name '*.c' 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(call sources,$1))

CORE := $(BUILD)/libqbdtfs.a
TEST_SUPPORT := $(BUILD)/libtestsupport.a
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(call sources,tests/unit))

.PHONY: all unit-tests clean source-flags
.SECONDARY:
all: $(BUILD)/qbdtfs
unit-tests: $(UNIT_TESTS)

$(BUILD)/qbdtfs: $(call objects,fs) $(CORE)
	$(LINK) -o $@ $^ $(LIBRARY_LIBS)

$(CORE): $(call objects,decoder views)
$(TEST_SUPPORT): $(call objects,tests/support)
$(CORE) $(TEST_SUPPORT):
	@mkdir -p $(@D) && rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/tests/unit/%: $(BUILD)/obj/tests/unit/%.o $(TEST_SUPPORT) $(CORE)
	@mkdir -p $(@D)
	$(LINK) $(TEST_LDFLAGS) -o $@ $^ $(LIBRARY_LIBS) $(call flags,cmocka,libcmocka-dev,--libs)

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	@echo "  CC $<"
	@$(COMPILE) -MMD -MP -c -o $@ $<

source-flags:
	@echo $(SOURCE_FLAGS)

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
