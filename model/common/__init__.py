"""What knows nothing of audio: errors, files, text, settings files, progress and pages."""
