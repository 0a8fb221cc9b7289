"""The Streamlit pages, the HTTP routes and the rating desk."""
