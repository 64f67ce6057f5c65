# The recorder, a Valgrind tool. It is a static program with no C library that must lie at a fixed
# address, so CFLAGS, LDFLAGS and SANITIZE do not apply to it. To build it for another
# architecture, as scripts/aarch64-recorder does, set RECORDER_CC and RECORDER_PKG_CONFIG.

RECORDER_CC ?= $(CC)
RECORDER_PKG_CONFIG ?= $(PKG_CONFIG)
RECORDER_PLACE := libexec/qbdtfs
RECORDER_ARCH := $(filter amd64 arm64,\
	$(shell $(RECORDER_PKG_CONFIG) --variable=arch valgrind 2>/dev/null))

.PHONY: recorder recorder-flags install-recorder uninstall-recorder
all: recorder
install: install-recorder
uninstall: uninstall-recorder

ifdef RECORDER_ARCH

RECORDER := $(BUILD)/$(RECORDER_PLACE)/qbdt-$(RECORDER_ARCH)-linux
RECORDER_OBJECTS := $(patsubst decoder/record/valgrind/%.c,$(BUILD)/obj/$(RECORDER_ARCH)/%.o,\
	$(wildcard decoder/record/valgrind/*.c))
RECORDER_FLAGS = -std=gnu11 -I. $(WARNINGS) $(if $(WERROR),-Werror) \
	$(patsubst -I%,-isystem %,$(shell $(RECORDER_PKG_CONFIG) --cflags valgrind)) \
	-DVGO_linux -DVGA_$(RECORDER_ARCH) -DVGP_$(RECORDER_ARCH)_linux \
	-DVGPV_$(RECORDER_ARCH)_linux_vanilla
# Valgrind 3.18 and later keep here what libgcc would otherwise take from the C library.
RECORDER_LIBS = $(shell $(RECORDER_PKG_CONFIG) --libs valgrind) -lgcc-sup-$(RECORDER_ARCH)-linux

recorder: $(RECORDER)

$(BUILD)/obj/$(RECORDER_ARCH)/%.o: decoder/record/valgrind/%.c
	@mkdir -p $(@D)
	@echo "  CC $<"
	@$(RECORDER_CC) $(RECORDER_FLAGS) -O2 -g -fno-pie -fno-stack-protector -fno-builtin \
		-fno-strict-aliasing $(if $(filter arm64,$(RECORDER_ARCH)),-ffixed-x21) -MMD -MP -c -o $@ $<

$(RECORDER): $(RECORDER_OBJECTS)
	@mkdir -p $(@D)
	@echo "  LD $@"
	@$(RECORDER_CC) -static -nodefaultlibs -nostartfiles -u _start -Wl,--build-id=none \
		-Wl,-Ttext-segment=$(shell $(RECORDER_PKG_CONFIG) --variable=valt_load_address valgrind) \
		-Wl,--wrap=vgPlain_gdbserver_report_signal,--wrap=vgPlain_di_notify_mmap \
		-Wl,--wrap=vgPlain_sigaction \
		-o $@ $^ $(RECORDER_LIBS)

recorder-flags:
	@echo $(RECORDER_FLAGS)

else

recorder:
	@echo "qbdtfs will not be able to record: that needs Valgrind's headers and libraries for" \
		"x86-64 or AArch64. Install valgrind (Debian, Ubuntu) or its equivalent, or run" \
		"scripts/setup." >&2

endif

install-recorder: recorder
	@for tool in $(BUILD)/$(RECORDER_PLACE)/qbdt-*; do \
		[ ! -e "$$tool" ] || install -D -m 755 -t "$(DESTDIR)$(PREFIX)/$(RECORDER_PLACE)" "$$tool" || exit; \
	done

uninstall-recorder:
	rm -rf "$(DESTDIR)$(PREFIX)/$(RECORDER_PLACE)"
