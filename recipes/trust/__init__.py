"""Whether the audit finds wrong labels, and explanations name the words that matter."""
