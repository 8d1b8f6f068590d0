# The security rules for C#. docs/reference/review-rules.md explains the keys.

code-injection:
  severity: high
  message: Text that is not a constant is run as code
  fix: Parse the text; do not compile it.
  patterns:
    - call:
        - CSharpScript.EvaluateAsync
        - CSharpScript.RunAsync
        - CSharpScript.Create
        - AddScript
      argument: 0
      is: variable
    - call: [CompileAssemblyFromSource]
      argument: 1
      is: variable

shell-injection:
  severity: high
  message: A shell runs a command that is not a constant
  fix: Start the program itself, and pass `ArgumentList`.
  patterns:
    - call: [Process.Start, ProcessStartInfo]
      is: shell-script
    - set: [Arguments]
      matches: '(?is)[-/](c|command) .*'
      is: variable
      file_mentions: '["/\\](cmd|powershell|pwsh|bash|sh)(\.exe)?"'

sql-injection:
  severity: high
  message: A SQL query is built from variables
  fix: Pass the values as query parameters.
  in_tests: false
  patterns:
    - call: [
        SqlCommand, SqliteCommand, SQLiteCommand, NpgsqlCommand, MySqlCommand, OracleCommand, OleDbCommand,
        OdbcCommand, SqlDataAdapter, FromSqlRaw, SqlQueryRaw, ExecuteSqlRaw, ExecuteSqlRawAsync, Query,
        QueryAsync, QueryFirst, QueryFirstAsync, QueryFirstOrDefault, QueryFirstOrDefaultAsync, QuerySingle,
        QuerySingleAsync, Execute, ExecuteAsync, ExecuteScalar, ExecuteScalarAsync, ExecuteReader,
      ]
      is: built-sql
    - set: [CommandText]
      is: built-sql

unsafe-deserialization:
  severity: high
  message: Deserializing this way lets the data choose what code runs
  fix: Use `System.Text.Json` with a known type.
  patterns:
    - call:
        - BinaryFormatter
        - SoapFormatter
        - LosFormatter
        - NetDataContractSerializer
        - ObjectStateFormatter
    - set: [TypeNameHandling]
      matches: '.*TypeNameHandling\.(All|Auto|Objects|Arrays)'

disabled-certificate-check:
  severity: high
  message: The other side's certificate or host key is not verified
  fix: Keep the check on, and add your own authority to the trusted roots.
  in_tests: false
  patterns:
    - set:
        - ServerCertificateValidationCallback
        - ServerCertificateCustomValidationCallback
        - RemoteCertificateValidationCallback
      matches: 'true|.*DangerousAcceptAnyServerCertificateValidator'
    - call: [SslStream]
      argument: 2
      matches: "true"
    - call: [RemoteCertificateValidationCallback]
      matches: "true"

weak-hash:
  severity: medium
  message: MD5, SHA-1 and older hashes are broken for security uses
  fix: Use SHA-256, or waive the rule if this is only a checksum.
  patterns:
    - call: [
        MD5.Create, MD5.HashData, MD5CryptoServiceProvider, MD5Cng,
        SHA1.Create, SHA1.HashData, SHA1CryptoServiceProvider, SHA1Cng, SHA1Managed,
      ]
    - call: [HashAlgorithm.Create, CryptoConfig.CreateFromName]
      matches: '(?i)md[245]|sha-?1?'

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
