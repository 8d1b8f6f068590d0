"""The names of the built-in tools, in the groups by which formats allow and deny them."""

READ = ("read_file", "list_files", "search_files")
WRITE = ("write_file", "edit_file")
SHELL = ("run_command",)
FETCH = ("fetch_url",)
WEB = (*FETCH, "search_web")
MEMORY = ("remember", "recall")
DELEGATE = ("delegate",)
