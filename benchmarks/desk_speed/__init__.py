"""The speed of Fivefold's rating desk beside Label Studio's labelling stream, in Chromium."""
