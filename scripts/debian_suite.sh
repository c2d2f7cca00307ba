# Sourced, it sets `apt` to a command for another suite, which keeps all that it has in `state`.
#   . debian_suite.sh SUITE ARCHITECTURE deb|deb-src
state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
mkdir -p "$state/lists/partial" "$state/archives/partial"
touch "$state/status"
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 'Component: main' | sed -n 1p)
echo "$3 [arch=$2] $mirror $1 main" >"$state/sources.list"
apt=(apt-get -qq -o "Dir::State=$state" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state"
  -o "Dir::Etc::sourcelist=$state/sources.list" -o Dir::Etc::sourceparts=- -o APT::Sandbox::User=root
  -o "APT::Architecture=$2" -o "APT::Architectures=$2" -o Debug::NoLocking=1)
"${apt[@]}" update
