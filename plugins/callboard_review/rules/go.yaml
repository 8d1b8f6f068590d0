# The security rules for Go. docs/reference/review-rules.md explains the keys.

code-injection:
  severity: high
  message: Text that is not a constant is run as code
  fix: Pass the values to the script as data.
  patterns:
    - call: [RunString, DoString, otto.New().Run, otto.New().Eval, interp.New().Eval]
      argument: 0
      is: variable
      file_mentions: goja|otto|gopher-lua|yaegi

shell-injection:
  severity: high
  message: A shell runs a command that is not a constant
  fix: Run the program itself with its arguments, and no shell.
  patterns:
    - call: [exec.Command, exec.CommandContext]
      is: shell-script

sql-injection:
  severity: high
  message: A SQL query is built from variables
  fix: Pass the values as query parameters.
  in_tests: false
  patterns:
    - call: [
        Query, QueryContext, QueryRow, QueryRowContext, Exec, ExecContext, Prepare, PrepareContext,
        Queryx, QueryRowx, MustExec, NamedExec, Get, GetContext, Select, SelectContext, Raw,
      ]
      is: built-sql

unsafe-deserialization:
  severity: medium
  message: "`encoding/gob` is not hardened against hostile input, and this reads an HTTP body"
  fix: Decode what others can write from JSON, into a known type, with a limit on its size.
  patterns:
    - call: [gob.NewDecoder]
      matches: '.*\.Body'

disabled-certificate-check:
  severity: high
  message: The other side's certificate or host key is not verified
  fix: Keep the check on, and add your own authority to the trusted roots.
  in_tests: false
  patterns:
    - set: [InsecureSkipVerify]
      matches: "true"
    - call: [ssh.InsecureIgnoreHostKey]

weak-hash:
  severity: medium
  message: MD5, SHA-1 and older hashes are broken for security uses
  fix: Use SHA-256, or waive the rule if this is only a checksum.
  patterns:
    - call: [md5.New, md5.Sum, sha1.New, sha1.Sum, md4.New, crypto.MD5.New, crypto.SHA1.New]

hard-coded-secret:
  severity: medium
  message: A password or key appears to be written in the source
  fix: If it is a secret, replace it and read it from outside.
  in_tests: false
  patterns:
    - set: ["*"]
      is: secret
    - string: true
      is: credential
