# Every page and picture in docs/ is distributed and installed, with no list to keep.
docs_files = $(srcdir)/docs/*.md $(srcdir)/docs/*.png

dist-hook:
	$(MKDIR_P) '$(distdir)/docs'
	cp -fp $(docs_files) '$(distdir)/docs'

install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(docdir)/docs'
	$(INSTALL_DATA) $(docs_files) '$(DESTDIR)$(docdir)/docs'

uninstall-local:
	for page in $(docs_files); do rm -f '$(DESTDIR)$(docdir)/docs/'"$${page##*/}"; done

doc_DATA = README.md LICENSE
