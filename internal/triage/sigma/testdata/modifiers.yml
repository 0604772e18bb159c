# What the published rules leave out of the specification, for the comparison with pySigma.
title: Encodings
id: 00000000-0000-4000-8000-000000000001
logsource: {product: linux, category: process_creation}
detection:
  plain: {CommandLine|base64: whoami}
  shifted: {CommandLine|base64offset|contains: [/dev/tcp/, curl]}
  wide: {CommandLine|wide|base64offset|contains: Invoke}
  big: {CommandLine|utf16be|base64|contains: ping}
  condition: 1 of them
---
title: Dashes and case
id: 00000000-0000-4000-8000-000000000002
logsource: {product: linux, category: process_creation}
detection:
  dashes: {CommandLine|windash|contains: ' -enc a-b /x'}
  cased: {Image|cased|endswith: /Tool}
  condition: [dashes, cased]
---
title: Wildcards and escapes
id: 00000000-0000-4000-8000-000000000003
logsource: {product: linux, category: process_creation}
detection:
  one: {CommandLine: ['rm \*', 'a?c*e', 'dir\\*', 'what\?', 'c:\x\\y', 'p\\\*', '100%_', 'ab*ab*ab']}
  condition: one
---
title: Numbers
id: 00000000-0000-4000-8000-000000000004
logsource: {product: linux, category: process_creation}
detection:
  range: {ProcessId|gte: 500, ParentProcessId|lt: 500}
  _other: {LogonId|gt: 500, TerminalSessionId|lte: 500}
  condition: all of them or _other
---
title: Presence
id: 00000000-0000-4000-8000-000000000005
logsource: {product: linux, category: process_creation}
detection:
  orphan: {Image: /bin/one, ParentImage: null}
  told: {Image: /bin/two, User|exists: true}
  untold: {Image: /bin/three, User|exists: false}
  empty: {Image: /bin/four, CommandLine: ''}
  condition: orphan or told or untold or empty
---
title: References and negation
id: 00000000-0000-4000-8000-000000000006
logsource: {product: linux, category: process_creation}
detection:
  same: {Image|fieldref: ParentImage}
  within: {CommandLine|fieldref|contains: User}
  other: {Image: /bin/five, User|neq: [root, ana]}
  condition: same or within or other
---
title: Precedence and flags
id: 00000000-0000-4000-8000-000000000007
logsource: {product: linux, category: process_creation}
detection:
  a: {CommandLine|re|i: 'EVIL\d+'}
  b: {Image|startswith: /opt/}
  c: {User: bo}
  d: {CurrentDirectory|contains|all: [tmp, .x]}
  condition: a or b and not c and not (not d or a)
---
title: Trusted tool
logsource: {product: linux, category: process_creation}
filter:
  rules: [00000000-0000-4000-8000-000000000007]
  selection: {ParentImage|endswith: /deploy}
  condition: not selection
