"""HTTP routes beside Streamlit's. The gate has already checked who is asking."""
