#!/usr/bin/env bash
# Makes build/java: upstream's Java classes and their tests, compiled from Debian's source package.
set -euo pipefail
scripts=$(cd "$(dirname "$0")" && pwd)
root=$(dirname "$scripts")/build/java
[ -e "$root/complete" ] && exit

mkdir -p "$root"
cd "$root"
. "$scripts/debian_suite.sh" sid "$(dpkg --print-architecture)" deb-src
"${apt[@]}" source --download-only --tar-only tensorflow
lite=tensorflow/lite
tar -xf tensorflow_*.orig.tar.* --wildcards --strip-components=1 \
  "*/$lite/java/src" "*/$lite/delegates/nnapi/java" "*/$lite/testdata"
rm tensorflow_*.tar.*

jars=$(printf '/usr/share/java/%s.jar:' junit4 hamcrest truth guava checker-qual mockito-core \
  byte-buddy byte-buddy-agent objenesis)
echo "$jars" >jars
find $lite/{java,delegates/nnapi/java}/src/main -name '*.java' >sources
javac -nowarn -cp "$jars" -d classes @sources
javac -nowarn -cp "$jars:classes" -sourcepath $lite/java/src/test/java -d tests \
  $lite/java/src/test/java/org/tensorflow/lite/{Interpreter{,Api},NativeInterpreterWrapper,Tensor}Test.java
touch complete
