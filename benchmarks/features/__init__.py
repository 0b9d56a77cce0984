"""Every feature, through Python and the command line, cold and warm, at three sizes."""
