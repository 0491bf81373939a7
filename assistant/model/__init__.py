"""Claude: requests, streams, outcomes and prices."""
