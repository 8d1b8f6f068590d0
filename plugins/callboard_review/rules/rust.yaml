# The security rules for Rust. docs/reference/review-rules.md explains the keys.

code-injection:
  severity: high
  message: Text that is not a constant is run as code
  fix: Pass the values to the script as data.
  patterns:
    - call: [rhai.Engine.new().eval, rhai.Engine.new().run, Lua.new().load]
      argument: 0
      is: variable

shell-injection:
  severity: high
  message: A shell runs a command that is not a constant
  fix: Run the program itself with its arguments, and no shell.
  patterns:
    - call: [arg, args]
      is: shell-script

sql-injection:
  severity: high
  message: A SQL query is built from variables
  fix: Bind the values as query parameters.
  in_tests: false
  patterns:
    - call: [
        query, query_as, query_scalar, query_one, query_opt, query_row, execute, execute_batch, batch_execute,
        simple_query, prepare, prepare_cached, sql_query, raw_sql,
      ]
      argument: 0
      is: built-sql

unsafe-deserialization:
  severity: medium
  message: Bytes are used as a value with no validation, so bad data corrupts memory
  fix: Use the checked function, such as `rkyv::access`.
  patterns:
    - call:
        - rkyv.access_unchecked
        - rkyv.archived_root
        - rkyv.from_bytes_unchecked
        - abomonation.decode

disabled-certificate-check:
  severity: high
  message: The other side's certificate or host key is not verified
  fix: Keep the check on, and add your own authority to the trusted roots.
  in_tests: false
  patterns:
    - call: [danger_accept_invalid_certs, danger_accept_invalid_hostnames]
      matches: "true"
    - call: [set_verify]
      matches: '.*SslVerifyMode\.NONE'

weak-hash:
  severity: medium
  message: MD5, SHA-1 and older hashes are broken for security uses
  fix: Use SHA-256, or waive the rule if this is only a checksum.
  patterns:
    - call:
        - md5.compute
        - md5.Context.new
        - Md5.new
        - Md5.digest
        - Sha1.new
        - Sha1.digest
        - MessageDigest.md5
        - MessageDigest.sha1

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
