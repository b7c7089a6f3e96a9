//! Agentless runs over the machine's own ssh.
