/** Prints its process ID, then works in `measure`, called from `drive`. */
public class Busy {
    static long measure(long total) {
        for (int round = 0; round < 10_000; round++) {
            total = (total ^ 0x55) * 7 % 1_000_003;
        }
        return total;
    }

    static long drive() {
        long total = 1;
        for (int round = 0; round < 20_000; round++) {
            total = measure(total);
        }
        return total;
    }

    public static void main(String[] words) {
        System.out.println(ProcessHandle.current().pid());
        System.out.println(drive());
    }
}
