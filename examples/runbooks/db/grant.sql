\set ON_ERROR_STOP on
begin;
-- The server refuses the password after this time, even if Skein never comes back.
select now() + make_interval(hours => :'hours') as expiry \gset
-- As a member of the new role, Skein can end its sessions and drop its objects without being a superuser.
create role :"role" login valid until :'expiry' in role readers role current_user;
\ir set-password.sql
commit;
