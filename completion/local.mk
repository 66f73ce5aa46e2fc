# Under the prefix, where bash-completion also looks for a program found on PATH.
completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = completion/cuwhy
