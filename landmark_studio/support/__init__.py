"""What every other package needs: errors, progress, safe files, locks and worker processes."""
