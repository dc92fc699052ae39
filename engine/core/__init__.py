"""What every other package needs: errors, arrays, limits, storage and parallel work."""
