package: apache2
docroot: /var/www
