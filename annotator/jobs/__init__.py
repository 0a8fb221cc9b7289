"""Background work: the ledger of jobs, and running work in a child process."""
