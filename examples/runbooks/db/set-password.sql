\set ON_ERROR_STOP on
-- An MD5 hash in the server's log would be as good as the password.
set password_encryption = 'scram-sha-256';
\password :"role"
