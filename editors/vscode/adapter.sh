exec playscope dap
