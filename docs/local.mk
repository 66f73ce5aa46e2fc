# Every page in docs/ is distributed and installed, with no list to keep.
dist-hook:
	$(MKDIR_P) '$(distdir)/docs'
	cp -p $(srcdir)/docs/*.md '$(distdir)/docs'

install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(docdir)/docs'
	$(INSTALL_DATA) $(srcdir)/docs/*.md '$(DESTDIR)$(docdir)/docs'

uninstall-local:
	for page in $(srcdir)/docs/*.md; do rm -f '$(DESTDIR)$(docdir)/docs/'"$${page##*/}"; done

doc_DATA = README.md LICENSE
