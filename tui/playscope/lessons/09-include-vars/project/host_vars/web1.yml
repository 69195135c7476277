docroot: /srv/shop
