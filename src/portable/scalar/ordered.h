// Tests and choice on one real type, T. A bool is a u8 that holds 0 or 1.

LF_FN u8 LF_NAME(lt)(T a, T b) { return a < b; }
LF_FN u8 LF_NAME(lte)(T a, T b) { return a <= b; }
LF_FN u8 LF_NAME(eq)(T a, T b) { return a == b; }
LF_FN u8 LF_NAME(ne)(T a, T b) { return a != b; }
LF_FN T LF_NAME(where)(u8 test, T a, T b) { return test != 0 ? a : b; }
