# The security rules for Java. docs/reference/review-rules.md explains the keys.

code-injection:
  severity: high
  message: Text that is not a constant is run as code
  fix: Pass the values to the script as bindings.
  patterns:
    - call: [.eval]
      argument: 0
      is: variable
      file_mentions: ScriptEngine|javax\.script
    - call:
        - GroovyShell().evaluate
        - GroovyShell().parse
        - SpelExpressionParser().parseExpression
        - MVEL.eval
      argument: 0
      is: variable

shell-injection:
  severity: high
  message: A shell runs a command that is not a constant
  fix: Give `ProcessBuilder` the program and its arguments, and no shell.
  patterns:
    - call: [getRuntime().exec, ProcessBuilder, ProcessBuilder().command]
      is: shell-script
    # One string is split at its spaces, so a variable in it can add arguments.
    - call: [getRuntime().exec]
      argument: 0
      is: variable

sql-injection:
  severity: high
  message: A SQL query is built from variables
  fix: Use a `PreparedStatement`, with `?` for each value.
  in_tests: false
  patterns:
    - call: [
        execute, executeQuery, executeUpdate, executeLargeUpdate, addBatch, prepareStatement, prepareCall,
        createQuery, createNativeQuery, query, queryForObject, queryForList, queryForMap, update, rawQuery, execSQL,
      ]
      argument: 0
      is: built-sql

unsafe-deserialization:
  severity: high
  message: Deserializing this way lets the data choose what code runs
  fix: Use JSON with a known type, or allow only known classes.
  patterns:
    - call:
        - ObjectInputStream
        - XMLDecoder
        - SerializationUtils.deserialize
        - enableDefaultTyping

disabled-certificate-check:
  severity: high
  message: The other side's certificate or host key is not verified
  fix: Keep the check on, and add your own authority to the trusted roots.
  in_tests: false
  patterns:
    - set: [checkServerTrusted] # A method with an empty body.
      matches: ""
    - set: [verify]
      matches: "true"
      file_mentions: HostnameVerifier
    - call:
        - setHostnameVerifier
        - setDefaultHostnameVerifier
        - setSSLHostnameVerifier
        - hostnameVerifier
      matches: 'true|.*(NoopHostnameVerifier|ALLOW_ALL_HOSTNAME_VERIFIER).*'
    - call: [trustManager, loadTrustMaterial]
      matches: 'true|.*(InsecureTrustManagerFactory|TrustAllStrategy).*'

weak-hash:
  severity: medium
  message: MD5, SHA-1 and older hashes are broken for security uses
  fix: Use SHA-256, or waive the rule if this is only a checksum.
  patterns:
    - call: [MessageDigest.getInstance]
      argument: 0
      matches: '(?i)md[245]|sha-?1?'
    - call:
        - DigestUtils.md5
        - DigestUtils.md5Hex
        - DigestUtils.sha1
        - DigestUtils.sha1Hex
        - Hashing.md5
        - Hashing.sha1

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
