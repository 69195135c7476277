"""`playscope dap`: a client of the session that speaks the Debug Adapter Protocol to an editor."""
