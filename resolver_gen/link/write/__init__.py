"""What every format's writer needs: the kept atoms, their new addresses and their patches."""
