"""The application and its main window, which put the features together."""
