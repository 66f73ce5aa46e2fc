bin_cuwhy_SOURCES += \
	analyzer/gate/baseline.c analyzer/gate/baseline.h \
	analyzer/gate/baseline_file.c \
	analyzer/gate/catalog.c analyzer/gate/catalog.h \
	analyzer/gate/command_check.c \
	analyzer/gate/command_diff.c \
	analyzer/gate/command_explain.c \
	analyzer/gate/diff.c analyzer/gate/diff.h \
	analyzer/gate/diff_text.c \
	analyzer/gate/gate.h \
	analyzer/gate/gather.c \
	analyzer/gate/judge.c \
	analyzer/gate/manual.c analyzer/gate/manual.h \
	analyzer/gate/sarif.c \
	analyzer/gate/shared_flags.c analyzer/gate/shared_flags.h \
	analyzer/gate/source_path.c analyzer/gate/source_path.h \
	analyzer/gate/traced_command.c \
	analyzer/gate/verdict.c
bin_cuwhy_CPPFLAGS += $(JANSSON_CFLAGS)

# Named through a variable, since Automake drops its own rule for a target that it sees here.
manual_object = analyzer/gate/bin_cuwhy-manual.$(OBJEXT)
$(manual_object): rules.inc
CLEANFILES += rules.inc
rules.inc: $(srcdir)/docs/rules.md
	$(AM_V_GEN)$(TEXT_TO_C) $(srcdir)/docs/rules.md >$@
