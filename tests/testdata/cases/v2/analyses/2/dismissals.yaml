format: 1
dismissed:
  - fingerprint: "04f26992a1a7319430ed"
    reason: "The usual logins"
