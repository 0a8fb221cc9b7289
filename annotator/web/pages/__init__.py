"""One module per page. A page asks the workflow, and shows the answer."""
