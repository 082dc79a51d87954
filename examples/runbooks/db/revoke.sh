# Drops the role $1. It can be run again after any failure, and succeeds if the role is gone already.
set -eu
role=$1
sql() { psql -X --quiet --no-align --tuples-only --set=ON_ERROR_STOP=on --set="role=$role" "$@"; }

found=$(echo "select 1 from pg_roles where rolname = :'role'" | sql)
[ -n "$found" ] || exit 0

# A session outlives its role. One can also hold up `alter role`, so they are ended both before and after it.
sql >/dev/null <<'END'
select pg_terminate_backend(pid, 5000) from pg_stat_activity where usename = :'role';
alter role :"role" nologin;
select pg_terminate_backend(pid, 5000) from pg_stat_activity where usename = :'role';
END

databases=$(
  sql <<'END'
select datname from pg_database where datname = current_database() or oid in
  (select dbid from pg_shdepend join pg_roles on pg_roles.oid = refobjid where rolname = :'role');
END
)
# Not `reassign owned`, after which the role's `security definer` functions would run with their new owner's rights.
printf '%s\n' "$databases" | while IFS= read -r database; do
  echo 'drop owned by :"role"' | sql --dbname="$database"
done
echo 'drop role :"role"' | sql
