/* A library, but not a plug-in. */
const int unrelated = 1;
