# shellcheck shell=bash
# Creates the files that the catalog's examples name. A file is skipped if the tool that creates it is missing.
cd /srv/app || exit
mkdir -p /var/log/nginx /var/log/supervisor /etc/ssl/private /etc/ssl/certs /etc/ssh
for log in /var/log/syslog /var/log/nginx/access.log /var/log/nginx/error.log sample; do
  printf '1 error\n2 timed out\n3 timeout\n' > "$log"
done
touch /var/log/wtmp /var/log/btmp /var/log/lastlog /run/utmp
echo 1 > VERSION
echo 'KEY=1' > .env
echo '{"name": "app"}' > package.json
echo '<project/>' > pom.xml
printf 'services:\n  api:\n    image: api\n' | tee compose.yml > app.yml
md5sum VERSION > SUMS
gzip < sample > /var/log/syslog.2.gz
for compressor in xz:xz zstd:zst lz4:lz4; do "${compressor%:*}" < sample > "/var/log/old.${compressor#*:}"; done
tar czf release.tar.gz package.json VERSION
zip release.zip package.json VERSION
echo VERSION | cpio -o > /boot/initrd.img
ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/ssh_host_ed25519_key
openssl req -x509 -newkey rsa:1024 -nodes -subj /CN=example.com -keyout /etc/ssl/private/site.key -out /etc/ssl/certs/site.pem
openssl req -new -key /etc/ssl/private/site.key -subj /CN=example.com -out /etc/ssl/site.csr

# Regular files substitute for disk devices.
truncate -s 8M /dev/sda /dev/sda1
echo , | sfdisk /dev/sda
mkfs.ext4 -qF /dev/sda1

git config --global user.name test && git config --global user.email test@example.com
git init -b main && git add . && git commit -m first && echo 2 > VERSION && git commit -am second && git tag v1
git remote add origin /srv/app && git fetch origin && echo 3 > VERSION
true
