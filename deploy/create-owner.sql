-- Run once by a superuser, with psql. CREATEROLE is only for `scorer grants`.
\getenv password SCORER_OWNER_PASSWORD
CREATE ROLE scorer LOGIN CREATEROLE PASSWORD :'password';
CREATE DATABASE scorer OWNER scorer ENCODING 'UTF8' TEMPLATE template0;
