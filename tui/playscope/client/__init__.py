"""What every client needs: starting or joining a session, and following its events."""
