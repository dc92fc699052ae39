"""What surrounds the pages: the application, its sidebar, access control, exports and following runs."""
