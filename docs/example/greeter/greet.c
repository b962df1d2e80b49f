#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

int shout(int letter) { return toupper(letter); }

int main(int count, char **words) {
    printf("%s, %s!\n", "Hello", words[1]);
    return 0;
}
