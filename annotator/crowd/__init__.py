"""The crowd's rules: accounts, the queue, ratings, consensus, disputes and audits."""
