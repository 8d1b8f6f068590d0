# The security rules for JavaScript and TypeScript. docs/reference/review-rules.md explains the keys.

code-injection:
  severity: high
  message: Text that is not a constant is run as code
  fix: Parse the text, as `JSON.parse` does; do not run it.
  patterns:
    - call: [^eval, window.eval, globalThis.eval, global.eval, ^self.eval]
      argument: 0
      is: variable
    - call: [^Function, window.Function, globalThis.Function]
      is: variable
    - call:
        - vm.runInContext
        - vm.runInNewContext
        - vm.runInThisContext
        - vm.compileFunction
        - vm.Script
      argument: 0
      is: variable
    - call: [^setTimeout, ^setInterval, window.setTimeout, window.setInterval]
      argument: 0
      is: built-string

shell-injection:
  severity: high
  message: A shell runs a command that is not a constant
  fix: Use `execFile` or `spawn` with a list of arguments, and no shell.
  patterns:
    - call: [child_process.exec, child_process.execSync, shelljs.exec]
      argument: 0
      is: variable
    - call: &spawn
        - child_process.spawn
        - child_process.spawnSync
        - child_process.execFile
        - child_process.execFileSync
      is: shell-script
    - call: *spawn
      option: shell
      is: variable-command

sql-injection:
  severity: high
  message: A SQL query is built from variables
  fix: Pass the values as query parameters.
  in_tests: false
  patterns:
    - call:
        - query
        - execute
        - exec
        - prepare
        - run
        - all
        - get
        - each
        - raw
        - unsafe
        - $queryRawUnsafe
        - $executeRawUnsafe
      argument: 0
      is: built-sql
    - call: [whereRaw, havingRaw, orderByRaw, joinRaw]
      argument: 0
      is: built-string

unsafe-deserialization:
  severity: high
  message: Deserializing this way lets the data choose what code runs
  fix: Use `JSON.parse` for what others can write.
  patterns:
    - call:
        - node-serialize.unserialize
        - serialize-to-js.deserialize
        - funcster.deepDeserialize
        - cryo.parse
      argument: 0
      is: variable

disabled-certificate-check:
  severity: high
  message: The other side's certificate or host key is not verified
  fix: Keep the check on, and add your own authority to the trusted roots.
  in_tests: false
  patterns:
    - set: [rejectUnauthorized, strictSSL]
      matches: "false"
    - set: [NODE_TLS_REJECT_UNAUTHORIZED]
      matches: "0"

weak-hash:
  severity: medium
  message: MD5, SHA-1 and older hashes are broken for security uses
  fix: Use SHA-256, or waive the rule if this is only a checksum.
  patterns:
    - call: [createHash, crypto.hash, subtle.digest]
      argument: 0
      matches: '(?i)md[245]|sha-?1?'
    - call:
        - CryptoJS.MD5
        - CryptoJS.SHA1
        - crypto-js.MD5
        - crypto-js.SHA1
        - ^crypto-js.md5
        - ^crypto-js.sha1
        - ^md5
        - ^sha1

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
